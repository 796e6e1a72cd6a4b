from hypothesis import strategies as st

from tests.parsing.model import FACTORS

digits = st.text("0123456789", max_size=21)
near_quantities = st.builds(
    "".join,
    st.tuples(
        st.sampled_from(["", "", "", "+", "-"]),
        digits,
        st.just("") | digits.map(".{}".format),
        st.sampled_from(list(FACTORS))
        | st.integers(-25, 25).map("e{}".format)
        | st.integers(-1100, 1100).map("E{:+}".format)
        | st.text("KkMmGiBe .\0", max_size=3),
    ),
)
any_unicode = st.text(st.characters() | st.sampled_from("\0\ud800\udfff"), max_size=8)
spliced = st.builds(
    lambda text, at, extra: text[:at] + extra[:1] + text[at:],
    near_quantities,
    st.integers(0, 8),
    any_unicode,
)
texts = near_quantities | any_unicode | spliced
