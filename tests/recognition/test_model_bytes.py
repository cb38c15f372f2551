"""Any bytes given as a model yield a model or our own error."""

from functools import cache

from evaluation_cases import demo_model
from hypothesis import given, settings
from hypothesis import strategies as st

import recognizer
from recognizer.errors import ModelError


@cache
def whole():
    model = demo_model()
    return model.to_bytes()


@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    start=st.integers(0, 3000) | st.integers(0, 1 << 20),
    patch=st.binary(max_size=64) | st.text('0123456789-e.,"[]{}:', max_size=4).map(str.encode),
    cut=st.booleans(),
)
def test_a_patched_or_cut_model_is_refused_or_unchanged(tmp_path_factory, start, patch, cut):
    start %= len(whole())
    path = tmp_path_factory.getbasetemp() / "patched.model"
    path.write_bytes(whole()[:start] + patch + (b"" if cut else whole()[start + len(patch) :]))
    try:
        model = recognizer.load(path)
    except ModelError as error:
        assert str(error).startswith(f"{path}: ")
    else:
        assert model.to_bytes() == whole()
