# What a metre of ground costs, without Nav2's obstacles and inflation.

std_msgs/Header header
nav_msgs/MapMetaData info

# Row-major from the origin as in OccupancyGrid. Positive and finite.
float32[] cost

# Empty, or x and y for each cell along the grid's axes. It scales cost by 1 + drift . heading.
float32[] drift

# The cost of ground outside the grid.
float32 neutral_cost

# The costs that 8-bit views show at their lowest and highest level, on a logarithmic scale.
float32 cheap_cost
float32 dear_cost

# How many steps the model behind this costmap has taken.
uint32 model_steps
