"""Every tuned number of the default method and the online step. Lengths are in metres."""

# The loss-augmented plan
MARGIN = 0.07  # the share of its cost that a plan is let off where the loss is 1
LOSS_REACH = 1.5  # from the teacher's route, at which the loss is 1
CORRIDOR = 0.3  # half the width of the band in which the teacher's route is replanned, to remove wobble

# A plan follows a trip if it passes each obstacle on the same side, within these at most and on average
TOLERANCE, MEAN_TOLERANCE = 1.0, 0.5
SHORT_TRIP = 20.0  # on a shorter one they shrink in proportion, down to half

# Which detours are lessons
SLIGHT = 0.1  # a detour in the open that adds less than this share to the way may be mere wandering
WANDERING = 1 / 3, 2, 8  # the teacher wanders once this share of the routes do, held within these counts
REPEATS = 2  # other routes that must then show a detour; a stretch needs one, unless the detour is short
REMEMBERED = 64  # routes of each site that a model keeps for these judgements

# The step on location terms
TUBE = 1.0  # the kernel's standard deviation
LOCATION_MARGIN = 0.06  # by which the teacher's side of a detour must win
DIRECTIONAL = 0.6, 0.4  # V's rate relative to R's, on the teacher's side and on the plan's
NARROWNESS = 5  # the step at a point falls with this power of the width of the passage there
SPARED = 0.9  # the share of the raise that is withheld where another trip went the same way
CLEAR_WIN = 0.02  # by which the trip should then beat every other way round, so that trips near it do too
CONFIRMED = 0.7  # the step is this share longer where other trips went the teacher's way too
LONGEST_STEP = 1.25  # on the log of cost, before overshoot
# The line search takes the first of these with which the plan follows: how much the teacher's side is lowered
# for each unit that the plan's is raised, and by how much the step overshoots the one that closes the slack.
STEP_SIZES = (0.35, 1.1), (0.7, 1.1), (0.5, 1.8), (1.5, 1.5), (1.5, 3.0)
PASSES = 6  # over the trips, at most, in the default method

# The step on the linear term
STRIDE = 2.3  # the most that the first step changes the log of a weight by
SETTLED = 200  # steps shrink as 1/√t until this many, and then stay, so that a robot never stops learning
STEPPING = 0.4  # about this share of the trips take a step, since the rest are followed already
GENTLE = 0.15  # a smaller subgradient takes less than a full stride
DOUBT = 0.7  # routes are down-weighted by their slack; the weight is 0.5 at this one
CLEARANCE_RATE = 0.05  # relative to other features, since inflation already models nearness to walls
IMAGERY_RATE = 0.2  # likewise for an image's many features, which the classifier learns better
WARINESS, WARY_FOR = 0.2, 20  # see `subgradient`; it halves in so many steps, as evidence takes its place
PLAIN_SLACK = 0.3  # up to this, a trip that even costs explain does not move the linear term
HEAVIEST, HEAVIEST_CLEARANCE = 100.0, 1.5  # the most that one feature adds over its range
EXPLAINABLE = (
    2.0  # a full step needs a feature that differs by this many standard deviations per unit of slack
)

# The traversability classifier, by the number n of routes
CURVES = (0.8, 4.0, 4.0), (0.7, 3.0, 2.0)  # see `Traversability`: for one route, and for many
RIDGE = 0.3, 1.3  # the logistic regression's L2 weight is the first, over n to the power of the second
FOREST_SHARE, FOREST_FROM = 0.75, 6  # the forest's share for many routes; the n that is halfway to many
OUTLIER = 0.2, 2.5  # an outlier's slack is above the first, and the second times the median
TREES, SAMPLES = 32, 2500
DISCRIMINANT = (
    0.2,
    1.5,
    1.0,
)  # online: the ridge, the logit per standard deviation, the logit of driven terrain
GENTLEST = 85  # terrain gentler than this percentile of what was driven counts as equal to it

# Validation of feature terms
LEG, MAP_LEG = 45.0, 10.0  # trips are cut into legs of this length, or of the second on a bare map
LEGS = 160  # at most
FOLDS = 3
HABIT = 8  # places needed before a distance from walls is learned, since that changes the choice of aisle too
IMAGERY_PLACES = 3  # needed to learn from an image alone, unless the classifier explains nearly everything
WOBBLE = 0.1  # smaller route errors count as this one
TRUSTED, DOUBTED = -2.0, 3.0  # standard errors of gain asked of a term that usually, or seldom, helps
EXPLAINED = 0.6  # the share of the error that a term must remove, where too few places can vouch for it
SIDES = (0.1, 0.2, 0.5, 1.2)  # the strengths tried for keeping to a side, either way
SLOPES = (0.1, 0.4), (0.4, 0.8)  # the grades and the strengths tried for uphill against downhill

# Speed
SPEED_SPACING = 0.4  # between samples of the teacher's speed
SPEED_SMOOTHING = 0.25  # seconds: the standard deviation over which positions are smoothed
CRAWL = 0.02  # m/s: a trip that seems slower on average teaches no speed
STANDING = 0.12, 0.3  # the robot stands below both this speed and this share of the trip's top speed
RAMP = (
    0.5,
    1.0,
    1.06,
)  # a start lasts so far, and then while the next so many seconds are so many times faster
SPEED_KNOTS = 5, 15, 30, 50, 70, 85, 95  # percentiles of a feature where it was driven on
SPEED_RIDGE = 1.0  # the pull on each step of a curve toward none, in samples
SPEED_OUTLIER = 0.1, 0.17  # shares of the median speed, below and above the curves, that halve a weight
TOP = 98  # the percentile of the driven speeds that is never exceeded
CAUTIOUS = 5, 0.5  # unfamiliar terrain gets this percentile, or this share of the median if that is less
SPEED_SAMPLES = 1500, 25_000  # the most that a model keeps for the curves, and for each site
SPEED_PASSES = 4  # samples kept in each square of SPEED_SPACING, the newest
