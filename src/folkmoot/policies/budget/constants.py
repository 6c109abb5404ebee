"""Every number that ErrorBudget goes by. Each comment says what it does and, in brackets, where it is from.

derived: it follows from a formula or from another number.
tuned:   chosen by replaying the public and the simulated panels of docs/benchmarks.md.
chosen:  a round figure set by judgement, on which results depend little.
size:    it bounds memory or time.
"""

# ---- Scoring ----

# The normal prior of each kind of effect: (mean, standard deviation), in log odds. [tuned]
PRIORS: dict[str, tuple[float, float]] = {
    # What one vote adds to its option, in general and in each category.
    "vote": (0.6, 0.3),
    "vote/category": (0.0, 0.22),
    # How much more or less one agent's vote adds: in general, in a category, and for one option.
    "agent": (0.0, 0.75),
    "agent/category": (0.0, 0.4),
    "agent/option": (0.0, 0.3),
    # The slope on a stated confidence.
    "confidence": (0.25, 0.12),
    "confidence/agent": (0.0, 0.35),
    # The slope on the text model's log probability.
    "text": (0.6, 0.3),
    # An option's base rate.
    "option": (0.0, 0.35),
    "option/category": (0.0, 0.35),
    # Agents share their mistakes, so a further backer may add less than the one before.
    "pairs": (-0.2, 0.5),
    # A case that fools one agent may fool them all, so a unanimous vote need not be the safest.
    "unanimous": (-0.35, 0.55),
    "unanimous/category": (0.0, 0.4),
    # The base rate of all the answers that are not listed, and the slope on the log of their number.
    "rest": (0.0, 1.0),
    "rest/category": (0.0, 0.5),
    "size": (1.0, 0.2),
    # No sum of votes fits every set of backers. This lets a set differ, and keeps it uncertain until seen.
    "side": (0.0, 0.2),
    # These absorb what a label owes to how it was obtained, so that the votes do not get the credit: the
    # pull of a recommendation that the person saw, and the panel's different accuracy in another scope.
    "advice": (0.0, 2.0),
    "outside": (0.0, 1.0),
}
# The priors are for a panel of this many votes. [chosen]
USUAL_VOTES = 5
# In a panel of n votes, each counts (USUAL_VOTES / n) to this power. [tuned]
PANEL_SIZE_POWER = 0.7
# A stated confidence is clipped to this range before its log odds are taken. [chosen]
CONFIDENCE_RANGE = (0.2, 0.995)
# Those log odds are divided by the first number and the second is subtracted, so 0.875 gives 0. [chosen]
CONFIDENCE_SCALE, CONFIDENCE_CENTRE = 1.5, 1.3
# With more options than this, those that nobody chose are scored together. [size]
MOST_LISTED_OPTIONS = 12
# Of those, the text model's likeliest this many are still scored on their own. [size]
TEXT_OPTIONS_LISTED = 2
# The text model's probabilities count as at least this. [chosen]
LEAST_TEXT_PROBABILITY = 1e-5
# A verdict mentions the text model if the risk would be this many times as high without it. [chosen]
TEXT_MATTERS_MULTIPLE = 1.5
# The fit costs the cube of the number of effects. The least used beyond this stay at their priors. [size]
MOST_EFFECTS = 500
# Up to this many rows, dense matrices are quicker than sparse ones. [size]
MOST_DENSE_ROWS = 200
# The most Newton steps in one fit. [size]
MOST_FIT_STEPS = 25
# A fit stops when a step gains less log likelihood than this, plus 1 for each so many answers. [chosen]
FIT_TOLERANCE, FIT_TOLERANCE_ANSWERS = 0.5, 500
# When the spread of a kind of effect is learned, its prior counts as this many measured effects. [tuned]
SPREAD_PRIOR_WEIGHT = 1.5
# All the labels from other scopes, or from before a restart, together count as at most this many. [tuned]
OUTSIDE_LABELS_WEIGHT = 300
# The priors are wide enough for this confidence. A higher one widens them in proportion to its z. [chosen]
PRIOR_CONFIDENCE = 0.9
# Pseudo-count for an unlisted option's share of the mistakes made on one recommendation. [chosen]
CONFUSION_PRIOR = 0.5

# ---- Calibration ----

# Normal prior on the share of cases that are wrong however safe they look: (mean, deviation). [tuned]
BLIND_SPOT_PRIOR = (0.005, 0.02)
# Normal prior on how far all other risks are understated, as a factor. [tuned]
STRETCH_PRIOR = (0.1, 0.3)
# Within this range, calibration keeps the order of risks. [derived]
STRETCH_RANGE = (-0.3, 1.0)
# Answers on riskier cases than this say little about those that may be decided alone. [tuned]
LOW_RISK = 0.35
# An answer's weight is 1 / (risk + this): the inverse of its variance, kept finite. [tuned]
CALIBRATION_VARIANCE_FLOOR = 0.03

# ---- Warm-up ----

# No probability is stated, and nothing is decided alone, on fewer blind answers. [chosen]
LEAST_ANSWERS = 15
# The least share of the cases that counts as "the safest". [chosen]
SAFEST_SHARE = 0.1
# The test is repeated as answers arrive. Past this many, its level falls with their square root. [tuned]
STRICTER_AFTER_ANSWERS = 1000
# A budget is not called out of reach on fewer blind answers. [chosen]
ANSWERS_TO_GIVE_UP = 200

# ---- Categories and probation ----

# The scorer is "far off" if errors are more frequent than forecast by this multiple of max_error. [tuned]
FAR_OFF_MULTIPLE = 2.0
# The most that this excess can be, for a wide budget. [chosen]
MOST_FAR_OFF = 0.25
# A risk counts as at least this multiple of max_error, so that one error cannot fail a test. [chosen]
LEAST_RISK_MULTIPLE = 0.1
# A category's log likelihood ratio stays in this range, so that old answers can be outweighed. [tuned]
EVIDENCE_RANGE = (-3.0, 7.0)
# The accepted chance that a category is far off, as a multiple of 1 - confidence: for one that makes up all
# the recent cases, and for a small one, whose errors the account can absorb. [tuned]
TOLERANCE_RANGE = (0.3, 3.5)
# Within that range, the multiple is this divided by the category's share of the recent cases. [tuned]
TOLERANCE_SHARE = 0.3
# However many categories have proved alike, a new one is far off with at least this prior chance. [chosen]
LEAST_FAR_OFF_SHARE = 0.1
# The blind answers of its own that every category needs. [chosen]
LEAST_CATEGORY_ANSWERS = 3
# A category with this share of all the blind answers has been tested by the warm-up itself. [chosen]
WHOLE_SCOPE_SHARE = 0.9
# Weight of the latest gap between a category's cases in the running mean of those gaps. [chosen]
GAP_WEIGHT = 0.2
# A set of options, or of seated agents, is tested on its own once it has been seen this often. [chosen]
RECURS_AFTER = 5
# The most categories, sets and agents that one task keeps track of. [size]
MOST_NAMES = 10_000
# Probation ends when its log likelihood ratio reaches this, and fails at minus this: odds of 100. [derived]
PROBATION_EVIDENCE = 4.6
# It starts at this for a qualified version that shows no sign of being fitted to the stored cases. [tuned]
UNFITTED_EVIDENCE = 3.5

# ---- Forecast and threshold ----

# The number of thresholds that are tried. [size]
THRESHOLDS_TRIED = 60
# In the sampling margin, the scorer's prior counts as the answers that would hold this many errors. [tuned]
PRIOR_ERRORS = 5.0
# With text scores, the forecast averages each risk over the scorer's uncertainty. That makes it err high,
# so its margin is multiplied by this. [tuned]
TEXT_CAUTION = 0.88
# A task with this many categories gets neither the averaging nor that factor. Most of the uncertainty is
# then about single categories, and each of those has a test of its own. [chosen]
MANY_CATEGORIES = 10
# The bands of risk within which answers are taken to be a plain sample of the cases. [chosen]
RISK_BANDS = 5
# A left-out forecast strays a little, so answers up to this multiple of a threshold speak for it. [tuned]
LEFT_OUT_SLACK = 1.1
# Answers also speak for a threshold if they are as safe as this quantile of the past decisions. [chosen]
PAST_RISK_QUANTILE = 0.9
# A stream's threshold is set for this multiple of the cases so far, within this range. A steady threshold
# decides more than one that spends each saving at once. [tuned]
AHEAD_MULTIPLE, CASES_AHEAD = 4, (2500, 10_000)
# However much has been saved, new decisions may use no more than this multiple of their budget. [tuned]
FASTEST_SPENDING = 1.25
# However much room there is, a case that is more likely wrong than right goes to a person. [chosen]
HIGHEST_RISK = 0.5
# A threshold that would decide a smaller share of the cases is not worth its risk. [chosen]
LEAST_SHARE_DECIDED = 0.05
# Cases just above the threshold are decided at random if there is room for this part of them. [chosen]
LEAST_PART = 0.2
# The mix of coming cases weights recent ones most: over this share of all so far, or this many. [tuned]
RECENT_SHARE, LEAST_RECENT_CASES = 0.2, 100

# ---- Limits for single options ----

# With no setting, no common option loses more than this share of its cases. [the documented default]
DEFAULT_MISS_RATE = 0.5
# An option counts as common from this share of the cases: 5%, less the error of its estimate. [chosen]
COMMON_SHARE = 0.03
# Among more options than are listed, some would reach that by chance, so it takes this. [chosen]
COMMON_SHARE_AMONG_MANY = 0.045
# A rarer option gets the default once this many blind answers show that it would have been lost. [chosen]
LOSSES_TO_PROTECT = 3
# The default gets a threshold of its own when the expected loss reaches this share of it. [tuned]
NEAR_DEFAULT = 0.4
# Nothing is decided against a limit on fewer than this share of the examples that would prove it. [tuned]
LEAST_EXAMPLES_SHARE = 0.3
# Until it has them all, its margin is (examples needed / examples found) to this power times as wide. [tuned]
FEW_EXAMPLES_POWER = 0.1

# ---- Spot checks and blind reviews ----

# The range of a case's chance of a spot check. [chosen]
CHECK_RANGE = (0.01, 0.5)
# Every safe case gets up to this much more chance, while the answers on such cases are so few that they
# would hold under this many errors at the limit. The scorer cannot vouch for itself there. [tuned]
EARLY_CHECKS, ERRORS_TO_SAMPLE = 0.05, 18
# The share of Neyman's allocation that is used, since the other reviews inform the scorer too. [tuned]
CHECK_SHARE = 0.38
# In a young account the deviation is taken as at least this many errors, which caps the checks. [tuned]
LEAST_DEVIATION = 125
# The least that a check is taken to cost, in reviews. [tuned]
LEAST_CHECK_COST = 0.15
# The chance of a check on probation, and after a run of errors. [tuned]
FREQUENT_CHECKS = 0.3
# They pause while this multiple of the shortest warm-up waits for answers. [tuned]
WAITING_CHECKS = 1.2
# Its chance is at least this multiple of the chance that the scorer is far off in its category. [tuned]
DOUBT_CHECKS = 0.5
# All reviews are blind until there are this many blind answers. [tuned]
BLIND_ANSWERS = 300
# From then on the blind share falls, as far as this. [chosen]
LEAST_BLIND_SHARE = 0.3
# A review is always blind if its risk is within this multiple of the threshold, or of max_error. [tuned]
NEAR_THRESHOLD = 2.0

# ---- Drift and new versions ----

# Each CUSUM looks for odds that have changed by this factor. [chosen]
DRIFT_ODDS = 3.0
# The CUSUM on an agent's votes gives a false alarm once in exp(this) cases, or less often. [tuned]
VOTE_DRIFT_ALARM = 12.0
# The CUSUM on spot checks brings frequent checks at the first level, and a restart at the second. [tuned]
ERROR_DRIFT_ALERT, ERROR_DRIFT_ALARM = 2.0, 7.0
# An agent's usual rates need the first number of cases, and follow about the last second number. [chosen]
RATE_CASES = (12, 1000)
# A rate is estimated again when its cases have grown by this share. [size]
RATE_GROWTH = 0.03
# A stated confidence from this up counts as being sure. [chosen]
SURE = 0.97
# Drift within this many cases of an agent's edit is put down to that edit. [chosen]
EDIT_CASES = 500
# A new version needs votes on this many stored answers to take the place of the old one's. [chosen]
LEAST_QUALIFYING_ANSWERS = 30
# It behaves like the old version if it changes at most this share of those votes. [chosen]
MOST_CHANGED_VOTES = 0.08
# It may have been fitted to those cases if its accuracy on them is higher by more than this. [chosen]
MOST_GAIN = 0.005

# ---- Refits and stored state ----

# A refit starts when the answers, or the cases, have grown by this share. [tuned]
REFIT_GROWTH = 0.1
# After a restart, the labels count as at most this multiple of the cases and answers since. [chosen]
OLD_LABELS_MULTIPLE = 2
# That takes at least this many answers, or this many cases. [chosen]
LEAST_NEW_ANSWERS, LEAST_NEW_CASES = 2, 10
# It starts after this many cases at the latest. [chosen]
MOST_NEW_CASES = 2000
# It takes effect one event later for each so many rows that it reads: about the time that it takes. [size]
REFIT_ROWS_PER_EVENT = 60
# The labels kept of each kind: on safe cases, on doubtful ones, and from outside. [size]
MOST_LABELS = 1500
# A case counts as safe there if its risk is below this multiple of max_error. [chosen]
SAFE_MULTIPLE = 2
# The recent cases kept. [size]
MOST_RECENT_CASES = 1000
# The decisions kept, as a weighted sample of all. [size]
MOST_DECISIONS = 1500
# Decisions fade by half in this many cases, as the answers that vouch for them are replaced. [chosen]
DECISION_HALF_LIFE = 100_000

# ---- Saving calls ----

# A case may stop after this many agents. Past the last, all the rest are asked at once. [size]
STAGES = (0, 1, 2, 3, 4)
# Without text scores, this many agents are always asked: the fewest whose agreement shows drift. [derived]
AGENTS_ASKED_FIRST = 2
# The whole panel is asked on this many first cases. [tuned]
WHOLE_PANEL_CASES = 60
# After that it is asked on one case in this many, so that the order of asking can change. [tuned]
WHOLE_PANEL_EVERY = 30
# At least one agent is asked on one case in this many, to watch the text model. [tuned]
ONE_AGENT_EVERY = 5
# It is asked on every case while the CUSUM on the text model is above this. [chosen]
TEXT_DRIFT_ALERT = 1.2
# What the calls of the whole panel are taken to cost, in reviews. Raising it saves more of them. [tuned]
PANEL_COST = 0.2
# Stopping as soon as a case looks safe favours lucky scores, so the margin is this much wider. [tuned]
SAVING_CALLS_CAUTION = 1.3
# An unused error has its full value while this share of the cases is outside the threshold. [tuned]
SHARE_LEFT_TO_FREE = 0.3
# Calls are planned for a threshold of at least this multiple of max_error, as in the warm-up. [tuned]
HOPED_THRESHOLD_MULTIPLE = 1.5
# Weight of the latest call in the running mean of an agent's cost. [chosen]
COST_WEIGHT = 0.05

# ---- Files ----

# The first round is a random sample of this multiple of the square root of the rows, in this range. [tuned]
FIRST_ROUND_MULTIPLE, FIRST_ROUND_RANGE = 1.3, (45, 300)
# It takes at most this share of a limited number of reviews. [tuned]
FIRST_ROUND_SHARE = 1 / 3
# A later round asks about as many of the rows that need a person anyway as there are answers. From this many
# answers on, it asks about at least half of those rows. [chosen]
ANSWERS_TO_SORT_OUT = 300
# With text scores, it asks about half of them, within these multiples of the answers so far. [tuned]
TEXT_ROUND_GROWTH = (0.25, 1.5)
# The sizes tried for a round's blind sample, as multiples of the answers on safe rows so far. [tuned]
SAMPLE_GROWTHS = (0.25, 0.5, 1.0, 2.0)
# A file's margin, as a multiple of a stream's. [tuned]
FILE_CAUTION = 0.83
# A file's margin once rows have been asked about because of their text scores. The rows that remain are
# safer than the forecast says, so it can be narrower. [tuned]
SIFTED_CAUTION = 0.7
# A round that would ask for fewer rows than this share of the answers so far is left to the last. [tuned]
LEAST_ROUND_SHARE = 0.1
# The labels of a run that are fitted: this many where the agents agreed, and as many where not. [size]
MOST_FILE_LABELS = 3000
# Where a budget is out of reach, these multiples of it are tried instead. [chosen]
WIDER_BUDGETS = (1.5, 2, 3, 4, 6)
# The rows that stand for all the others in a forecast. [size]
FORECAST_ROWS = 2000
# The distinct rows that are scored at once. [size]
SCORED_AT_ONCE = 5000
