"""ErrorBudget: decide alone the cases that are safe enough to keep the error within a budget.

`policy.py` is the way in. It keeps a `task_budget.TaskBudget` for each task, and makes a
`file_plan.FilePlan` for each round of a run. Both go through these steps:

1. `scoring/` turns the votes on a case into a probability for each option, and fits that model to answers.
2. `calibration.py` corrects those probabilities by answers that the fit has not seen.
3. `warm_up.py` and `categories.py` allow no automation until blind answers have earned it.
4. `forecast.py` bounds the errors that each possible threshold would lead to, given the `account.py`.
5. `threshold.py` picks the highest thresholds whose bounds are within the `limits.py`.
6. `spot_checks.py` sends a random share of the safe cases to a person all the same.
7. `drift.py` and `versions.py` notice when the answers so far no longer describe the panel.

`refit.py` repeats steps 1 to 5 as answers arrive, and keeps the thresholds only if the warm-up has passed.
`assessment.py` holds a case against them, and `task_state.TaskState.assess` adds the tests of steps 3 and 7:
this is where a case is decided or not. `saving_calls.py` asks only the agents that could matter.
Every number is in `constants.py`.
"""
