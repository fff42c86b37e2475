"""Each row of the table of calls, in each ABI. The numbers come from the kernel's headers."""

import pytest

from harness.guarded import ALIKE, try_calls


@pytest.mark.filter_only
@pytest.mark.unsanitized
@pytest.mark.parametrize("abi", ["native", "i386"])
def test_each_guarded_call_gets_the_seals_answer(jar, abi):
    inside, outside = try_calls(jar, abi)
    assert len(inside) > 50 and [call for call in inside if not inside[call]] == []
    assert [call for call in outside if outside[call] and not call.startswith(ALIKE)] == []
