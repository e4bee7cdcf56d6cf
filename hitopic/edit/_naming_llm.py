"""A language model that the `llm` library knows by name, as the `ask` of `name_topics`."""

from typing import Any
from urllib.parse import urlsplit

from hitopic._validation import require
from hitopic.edit._naming_answers import without_thoughts
from hitopic.edit._naming_prompts import CHARACTERS, EXAMPLES, OUTSIDERS

# Small models can talk on and on. The name is in the first characters, so the rest is not waited for.
# The user's own server may go on writing all the same, so it is also given a limit.
_MOST_CHARACTERS, _MOST_TOKENS = 400, 60
# After this many errors in a row, the server is taken to be down, and nothing more is sent.
_MOST_ERRORS = 3


class LanguageModel:
    """A function from a prompt to the answer. Making it checks the name and the key, and sends nothing."""

    def __init__(self, name: str) -> None:
        llm = require("llm", extra="llm")
        # Given no name, `llm` would choose a hosted model.
        if name not in (known := llm.get_model_aliases()):
            raise ValueError(
                f"The llm library has no model named {name!r}. `llm models` lists those that it has, and "
                "`llm install` adds plugins for others."
            )
        self._model = known[name]
        try:
            self._model.get_key()
        except llm.NeedsKeyException as error:
            raise ValueError(f"The model {name!r} needs a key. {error}.") from None
        self._errors: list[Exception] = []
        can_limit = (
            getattr(self._model, "api_base", None) and "max_tokens" in self._model.Options.model_fields
        )
        self._options = {"max_tokens": _MOST_TOKENS} if can_limit else {}

    def notice(self) -> str:
        """Say what `name_topics` will send, and to whom."""
        return (
            f"To name each topic, hitopic sends its keywords, its typical phrases, the names of nearby "
            f"topics and the first {CHARACTERS} characters of up to {EXAMPLES + OUTSIDERS} texts to "
            f"{self._model.model_id}, {_recipient(self._model)}."
        )

    def __call__(self, prompt: str) -> str:
        if len(self._errors) >= _MOST_ERRORS:
            raise self._errors[-1]
        try:
            answer = self._answer(prompt)
            if self._options and not without_thoughts(answer).strip():
                # The model thinks before it answers, so it cannot have a limit.
                self._options = {}
                answer = self._answer(prompt)
        except Exception as error:
            self._errors.append(error)
            # Some servers refuse the option.
            self._options = {}
            raise
        self._errors.clear()
        return answer

    def _answer(self, prompt: str) -> str:
        answer = ""
        for part in self._model.prompt(prompt, stream=self._model.can_stream, **self._options):
            if len(without_thoughts(answer := answer + part)) > _MOST_CHARACTERS:
                break
        return answer


def _recipient(model: Any) -> str:
    if hasattr(model, "api_base") and hasattr(model, "get_client"):
        # Only the client knows the address, which an environment variable can change.
        with model.get_client(None) as client:
            address = urlsplit(str(client.base_url))
        return f"at {address.scheme}://{address.netloc.rpartition('@')[2]}"
    plugin = type(model).__module__.partition(".")[0]
    return f"through the plugin {plugin}, which may pass them to a service on the internet"
