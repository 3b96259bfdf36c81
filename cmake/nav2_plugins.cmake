# MmpPlanner and LearnedLayer. Needs the target mmp_core and this package's generated messages.
find_package(nav2_core QUIET)
if(NOT nav2_core_FOUND)
  message(FATAL_ERROR
    "Nav2 (nav2_core) was not found. Install it with `rosdep install --from-paths . --ignore-src`, "
    "or leave the plugins out with `--cmake-args -DMMP_NAV2_PLUGINS=OFF`.")
endif()
find_package(diagnostic_msgs REQUIRED)
find_package(nav2_costmap_2d REQUIRED)
find_package(pluginlib REQUIRED)
rosidl_get_typesupport_target(mmp_messages ${PROJECT_NAME} rosidl_typesupport_cpp)

add_library(mmp_nav2_plugins SHARED
  src/nav2/feed.cpp src/nav2/learned_layer.cpp src/nav2/mmp_planner.cpp src/nav2/parameters.cpp)
target_compile_definitions(mmp_nav2_plugins PRIVATE NAV2_MINOR=${nav2_core_VERSION_MINOR})
if(nav2_core_VERSION VERSION_GREATER_EQUAL 1.5)  # Lyrical's headers
  target_compile_features(mmp_nav2_plugins PRIVATE cxx_std_20)
endif()
# Before Kilted, nav2_core exports no target.
target_include_directories(mmp_nav2_plugins SYSTEM PRIVATE ${nav2_core_INCLUDE_DIRS})
target_link_libraries(mmp_nav2_plugins PRIVATE
  mmp_core ${mmp_messages} ${diagnostic_msgs_TARGETS} nav2_costmap_2d::nav2_costmap_2d_core pluginlib::pluginlib)
# A node's callback groups outlive its plugin loader, and still point into this library then.
target_link_options(mmp_nav2_plugins PRIVATE "LINKER:-z,nodelete")
# Nav2's headers take longer to compile than our code, so read them once.
set_target_properties(mmp_nav2_plugins PROPERTIES UNITY_BUILD ON)

install(TARGETS mmp_nav2_plugins LIBRARY DESTINATION lib)
pluginlib_export_plugin_description_file(nav2_core src/nav2/plugins.xml)
pluginlib_export_plugin_description_file(nav2_costmap_2d src/nav2/plugins.xml)
