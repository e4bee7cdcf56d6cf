import pytest
from planted import planted

from hitopic import APHTM, NeuralNCPD


@pytest.fixture(scope="session")
def data():
    return planted(3, 4, n_documents=480, n_own=8, length=25)


@pytest.fixture(scope="session", params=[APHTM, NeuralNCPD])
def model(request, data):
    return request.param((3, 6, 12), random_state=0).fit(data.X, feature_names=data.words)
