import subprocess
import sys

import pytest

import structgen


def test_every_public_name_loads_without_torch():
    code = "from structgen import *; import sys; assert 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_misspelt_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="Extracter"):
        _ = structgen.Extracter
