"""The tuned numbers of the default method and the online step. Lengths are in metres.

Those that a robot needs to apply a model are beside their terms in `costs/`, which imports no learner.
"""

# The loss-augmented plan
MARGIN = 0.07  # the share of the cost that is taken off where the loss is 1
LOSS_REACH = 1.5  # the distance from the teacher's route at which the loss is 1
CORRIDOR = 0.3  # half the width of the band in which the teacher's route is replanned, to remove wobble

# A plan follows a trip if it passes each obstacle on the same side, and stays within these distances
TOLERANCE = 1.0  # everywhere
MEAN_TOLERANCE = 0.5  # on average
SHORT_TRIP = 20.0  # on a shorter trip both shrink in proportion, down to half

# Which detours are lessons
SLIGHT = 0.1  # a detour in the open that adds less than this share to the way may be mere wandering
WANDERING_SHARE = 1 / 3  # the teacher wanders if this share of the routes have such a detour,
WANDERING_COUNTS = 2, 8  # as a number of routes that is clipped to this range
REPEATS = 2  # other routes that must then show a detour before it is learned
REMEMBERED = 64  # routes of each site that a model keeps, to compare detours with

# Whether another route took one side of a detour
SPOT_SPACING = 0.5  # between the spots along the side that are checked
PASSING = 0.9  # a route passes a spot if it comes this near in (x, y, weighted unit heading)
HEADING_WEIGHT = 0.6  # so that a route in the opposite direction never does
AGREES, OPPOSES = 0.8, 0.85  # the share of the spots that it must pass: of the teacher's side, of the plan's
CLEARLY = 0.1  # and by how much that share must exceed the other side's

# The step on location terms
TUBE = 1.0  # the kernel's standard deviation
LOCATION_MARGIN = 0.06  # the share of the cost by which the teacher's side of a detour must win
TEACHER_DIRECTIONAL, PLAN_DIRECTIONAL = 0.6, 0.4  # the step on V relative to that on R, on either side
NARROWNESS = 5  # the step at a point falls with this power of the width of the passage there
SPARED = 0.9  # the share of the raise that is withheld where another trip went the same way
CLEAR_WIN = 0.02  # the share by which the trip should beat every other way round, so that similar trips do
CONFIRMED = 0.7  # the step is this share longer where other trips went the teacher's way too
LONGEST_STEP = 1.25  # on the log of cost, before overshoot
# The line search takes the first of these with which the plan follows. Each is how much the teacher's side is
# lowered for each unit that the plan's is raised, and the multiple of the step that would close the slack.
STEP_SIZES = (0.35, 1.1), (0.7, 1.1), (0.5, 1.8), (1.5, 1.5), (1.5, 3.0)
STEP_PENALTY = 1.2  # if none does, each must leave this many times less of the detour than the one before
# A wide tube lets the plan cut the trip's corners. Where it does, a narrow groove is added along the bends.
GROOVES = 0.6, 1.2  # the depths that are tried, on the log of cost
GROOVE_WIDTH = 0.3  # its standard deviation
BEND_SCALE = 1.5  # a bend is where a route differs from itself smoothed over this standard deviation,
FULL_BEND = 0.4  # and the groove has its full depth where it does so by this much
PASSES = 6  # over the trips, at most, in the default method

# Takeovers
AISLE = 2.5  # the farthest that a passage's walls are from the robot, and a plan that it backs along
BEND_REACH = 2.0  # a route turns back at a point if, over this distance each way,
BEND_CHORD = 0.65  # its chord is under this share of its length
ERRAND_RATIO, ERRAND_EXTRA = 1.5, 10.0  # a completed trip is at most ratio × the abandoned plan + extra

# Temporary obstacles
BLOCKING = 0.28  # an obstacle this near to the robot's side makes an operator take another aisle,
CROWDING = 0.58  # and this near, swerve
SLOWING = 2.0  # one this near to the route makes them slow down
BERTH = 3.0  # the widest that a swerve passes its obstacle
SWERVE_REACHES = 2.0, 4.0, 6.0  # half the lengths at which swerves are sought
CLEARER = 0.2  # by how much a swerve must be farther from the obstacle than the route that it replaces

# The step on the linear term
STRIDE = 2.3  # the most that the first step changes the log of a weight by
SETTLED = 200  # steps shrink as 1/√t until this many, and then stay, so that a robot never stops learning
STEPPING = 0.4  # about this share of the trips take a step, since the rest are followed already
FULL_GRADIENT = 0.15  # a smaller subgradient takes less than a full stride
OUTLYING_SLACK = 0.7  # routes are down-weighted by their slack; the weight is 0.5 at this one
CLEARANCE_RATE = 0.05  # relative to other features, since inflation already models nearness to walls
IMAGERY_RATE = 0.2  # likewise for an image's many features, which the classifier learns better
BACKGROUND = 0.2  # the share of the first step that is taken against average terrain, and not the plan
BACKGROUND_STEPS = 20  # after so many steps that share has halved
PLAIN_SLACK = 0.3  # up to this slack, a trip that equal costs explain does not move the linear term
HEAVIEST, HEAVIEST_CLEARANCE = 100.0, 1.5  # the most that one feature adds over its range
EXPLAINABLE = 2.0  # a full step needs a feature that differs by so many deviations per unit of slack

# The traversability classifier, for n routes
FIRST_CURVE, LAST_CURVE = (0.8, 4.0, 4.0), (0.7, 3.0, 2.0)  # see `Traversability`: for n = 1, and large n
RIDGE, RIDGE_DECAY = 0.3, 1.3  # the logistic regression's L2 weight is RIDGE / n ** RIDGE_DECAY
NEWTON_STEPS = 12
FOREST_SHARE = 0.75  # of the prediction, for large n
FOREST_FROM = 6  # the n at which the forest has half of that share
TREES = 32
LEAF_SHRINKAGE = 3  # in samples; see `Forest.grow`
SAMPLES = 2500  # of each class
OUTLIER_SLACK, OUTLIER_RATIO = 0.2, 2.5  # an outlier's slack exceeds this, and so many times the median
GENTLEST = 85  # terrain gentler than this percentile of what was driven counts as equal to it
ONLINE_RIDGE = 0.2  # of the online discriminant
ONLINE_SLOPE, ONLINE_LOGIT = 1.5, 1.0  # its logit per standard deviation, and that of driven terrain

# Validation of feature terms
LEG, MAP_LEG = 45.0, 10.0  # trips are cut into legs of this length, or of the second on a bare map
LEGS = 160  # at most
UNEXPLAINED_WEIGHT = 20  # past that, a leg that equal costs miss by 1 m is so much likelier to be kept
FOLDS = 3
CLEARANCE_PLACES = 8  # needed to learn a distance from walls, since that changes the choice of aisle too
HABIT = 1 / 3  # if this share of those legs are unexplained, any gain from that distance is accepted
IMAGERY_PLACES = 3  # needed to learn from an image alone,
IMAGERY_GAIN = 5  # unless the classifier divides the error by this
WOBBLE = 0.1  # smaller route errors count as this one
HELPED = 0.1  # a term helps in a place if it lowers the log of the error by this
TRUSTED, DOUBTED = -2.0, 3.0  # standard errors of gain asked of a term that usually, or seldom, helps
EXPLAINED = 0.6  # the share of the error that a term must remove, where too few places can be held out
HARMLESS = 1.1  # or for a trusted term, the factor by which it may raise the error
SIDE_STRENGTHS = 0.1, 0.2, 0.5, 1.2  # tried for keeping right and for keeping left
SIDE_WIDTH = 0.3  # the scale at which the wall's direction is measured
UPHILL_GRADES, UPHILL_STRENGTHS = (0.1, 0.4), (0.4, 0.8)  # tried for uphill against downhill

# Speed
SPEED_SPACING = 0.4  # between samples of the teacher's speed
SPEED_SMOOTHING = 0.25  # seconds: the standard deviation over which positions are smoothed
CRAWL = 0.02  # m/s: a trip that seems slower on average teaches no speed
STANDING, STANDING_SHARE = 0.12, 0.3  # the robot stands below both: m/s, and a share of the trip's top speed
RAMP = 0.5  # a start lasts at least this far,
RAMP_SECONDS, RAMP_GAIN = 1.0, 1.06  # and for as long as the next so many seconds are so many times faster
SPEED_KNOTS = 5, 15, 30, 50, 70, 85, 95  # percentiles of a feature where it was driven on
SPEED_RIDGE = 1.0  # the pull on each step of a curve toward none, in samples
SLOW_OUTLIER, FAST_OUTLIER = 0.1, 0.17  # residuals that halve a sample's weight, over the median speed
TOP = 98  # the percentile of the driven speeds that is never exceeded
CAUTIOUS = 5  # the percentile of the driven speeds that unfamiliar terrain gets,
CAUTIOUS_SHARE = 0.5  # or this share of the median if that is less
CURVE_SAMPLES, SITE_SAMPLES = 1500, 25_000  # the most that a model keeps for the curves, and for each site
SPEED_PASSES = 4  # samples kept in each square of SPEED_SPACING, the newest
