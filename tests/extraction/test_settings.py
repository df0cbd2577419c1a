import pytest

from structgen.errors import OptionError
from structgen.extraction.settings import Settings


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("de", "de"),
        ("de_DE", "de_DE"),
        ("de-de", "de_DE"),
        ("de_DE.UTF-8", "de_DE"),
        ("de_DE@euro", "de_DE"),
        ("zh-TW", "zh_Hant_TW"),
        ("es-419", "es_419"),
    ],
)
def test_a_locale_is_stored_in_one_spelling(given, stored):
    assert Settings.checked(int, locale=given).locale == stored


@pytest.mark.parametrize("given", ["", "German", "xx", "de_XX", "de_JP", "und", "C", "../de", 7])
def test_an_unknown_locale_is_refused(given):
    with pytest.raises(OptionError, match=r"locale .* is not known.*en_GB"):
        Settings.checked(int, locale=given)
