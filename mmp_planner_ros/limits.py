"""The largest inputs accepted. Anything past them is refused before memory is spent on it."""

from .errors import MmpError

MAX_CELLS = 150_000_000  # in one grid: 600 m square at 5 cm
MAX_LAYERS = 64
MAX_VALUES = 500_000_000  # cells × layers, or cells × features: 2 GB of float32
MAX_CLASSES = 128  # in one layer of class labels
MAX_CLOUD_POINTS = 10_000_000  # in one PointCloud2
MAX_CLOUD_CELLS = 1_000_000  # in the rolling grid that is made from clouds
MAX_CAMERA_PIXELS = 50_000_000
MAX_SENSORS = 16  # frames of clouds, and cameras
MAX_PATH_POINTS = 1_000_000
MAX_PATH_METRES = 100_000
MAX_MESSAGE_BYTES = 2_100_000_000  # of one message or chunk salvaged from a bag
MAX_FRAMES = 1_000  # in the tree of transforms
MAX_TRANSFORMS = 16_000  # kept of each frame; older ones are forgotten
MAX_REMEMBERED_BYTES = 128_000_000  # of one rolling grid's past; the terrain longest unseen is forgotten
MAX_WAITING_BYTES = 128_000_000  # of grids that wait for the poses of their time; past it they wait no longer
MAX_WAITING_PATHS = 1_000  # for a first grid or a transform
MAX_MODEL_BYTES = 64_000_000
MAX_YAML_BYTES = 100_000  # a scene or a map, without the files that it names
MAX_IMAGE_BYTES = 500_000_000
MAX_AERIAL_CELLS = 16_000_000  # read of a GeoTIFF at once: 1 km square at 25 cm
MAX_AERIAL_FILES = 1_000  # tiles of one scene
MAX_GPX_BYTES = 50_000_000
MAX_TABLE_BYTES = 200_000_000  # a CSV file of paths or pairs
MAX_PATHS = 100_000  # in one CSV file
MAX_PRIOR_ENTRIES = 100  # in any one list of a priors file
MAX_COST_RATIO = 1000  # in one constraint
MAX_QP_MOVES = 400_000  # state-action pairs over all routes in the quadratic program: 8 a cell
MAX_SITES = 256  # with location terms of their own, in one model
MAX_FEATURE_BYTES = 400_000_000  # that the default method holds at once; past it, it samples and recomputes
MAX_QUEUED = 2_000  # demonstrations that wait for the trainer node's learner
MAX_QUEUED_BYTES = 1_000_000_000  # of the terrain round them
MAX_KEPT = 10_000  # demonstrations in the trainer node's store
MAX_KEPT_BYTES = 8_000_000_000  # of the store on disk
MAX_DEMONSTRATION_BYTES = 512_000_000  # of the terrain round one kept demonstration, before compression
MAX_REFIT_BYTES = 750_000_000  # of the distinct grids of a refit; training adds up to 1.2 GB
MAX_UNSAVED_BYTES = 256_000_000  # held in memory while the store's disk is full or read-only

SHRINK = "crop the grid, or use a coarser resolution"  # the advice past MAX_CELLS and MAX_VALUES


def require_within(what: str, amount: float, limit: float, advice: str = "") -> None:
    """Refuse an `amount` of `what` (a plural, such as "cells in the grid") that exceeds `limit`."""
    if amount > limit:
        raise MmpError(
            f"too many {what}: {amount:,.0f}, and the limit is {limit:,.0f}" + (advice and f"; {advice}")
        )
