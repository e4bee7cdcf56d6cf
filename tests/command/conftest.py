import pytest

from hitopic._command import outputs


@pytest.fixture
def page(tmp_path, monkeypatch):
    """Work in an empty folder, and return the options of the explorer that was written last."""
    monkeypatch.chdir(tmp_path)
    seen, write = {}, outputs.write_page
    monkeypatch.setattr(outputs, "write_page", lambda *a, **k: seen.update(k, title=a[2]) or write(*a, **k))
    return seen
