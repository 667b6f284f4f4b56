import pytest

pytest.register_assert_rewrite("support.project", "support.scenario")
