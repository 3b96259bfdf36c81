# What perception knows of the ground: named layers in any units.

std_msgs/Header header
nav_msgs/MapMetaData info

string[] layers

# One layer after another, each row-major from the origin as in OccupancyGrid. NaN is no data.
float32[] data
