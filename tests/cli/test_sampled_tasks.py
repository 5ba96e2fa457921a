"""Which column of a file tells the tasks of `pass@K` apart."""

import pytest


@pytest.mark.parametrize(
    "rows",
    [
        ["task_id,sample_id,passed", "a,0,1", "a,1,1", "a,2,1", "b,0,0", "b,1,0"],
        ["sample_id,problem_id,passed", "0,a,1", "1,a,1", "2,a,1", "0,b,0", "1,b,0"],
        ["id,task_id,passed", "1,a,1", "2,a,1", "3,a,1", "4,b,0", "5,b,0"],
    ],
)
@pytest.mark.parametrize("spec", ["pass@1", "pass@2"])
def test_a_column_that_numbers_the_samples_is_not_the_task(cli, write, rows, spec):
    outcome = cli("score", write("passes.csv", "\n".join(rows)), "--value", "passed", "-m", spec)
    assert "2 examples" in outcome.out
    assert f"{spec}  50.0 " in outcome.out
