# Declares one of the message packages beside this file, for a ROS 2 that lacks it. The fields equal the real
# package's, so the types are the same on the wire. environment.py supplies the package.xml.
cmake_minimum_required(VERSION 3.16)
get_filename_component(name "${CMAKE_CURRENT_SOURCE_DIR}" NAME)
project(${name})

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)

file(GLOB messages RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" msg/*.msg)
rosidl_generate_interfaces(${name} ${messages} DEPENDENCIES builtin_interfaces geometry_msgs std_msgs)
ament_package()
