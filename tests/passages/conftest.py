import pytest
import several_themes


@pytest.fixture(scope="session")
def texts():
    return several_themes.reviews()[0]


@pytest.fixture(scope="session")
def model(texts):
    return several_themes.unfitted().fit(texts)
