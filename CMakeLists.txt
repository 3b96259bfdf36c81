cmake_minimum_required(VERSION 3.16)
project(mmp_planner_ros)

option(MMP_NAV2_PLUGINS "Build the planner and the costmap layer for Nav2" ON)

# colcon gives no build type, and an unoptimised search is many times slower.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(ament_cmake REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter Development)
find_package(pybind11 CONFIG REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(nav_msgs REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES nav_msgs std_msgs)
ament_export_dependencies(rosidl_default_runtime)

# CMake refuses to export NumPy's headers from a virtual environment that lies in the source tree.
get_target_property(headers ${PROJECT_NAME}__rosidl_generator_py INTERFACE_INCLUDE_DIRECTORIES)
if(headers)
  set_property(TARGET ${PROJECT_NAME}__rosidl_generator_py
               PROPERTY INTERFACE_INCLUDE_DIRECTORIES "$<BUILD_INTERFACE:${headers}>")
endif()

# The search, shared by Python and the plugins. No -ffast-math: infinity means blocked.
file(GLOB core_sources CONFIGURE_DEPENDS src/core/*.cpp)
add_library(mmp_core STATIC ${core_sources})
target_include_directories(mmp_core PUBLIC include)
target_compile_options(mmp_core PRIVATE -Wall -Wextra -fno-math-errno -fno-trapping-math)
set_target_properties(mmp_core PROPERTIES POSITION_INDEPENDENT_CODE ON)

pybind11_add_module(_core NO_EXTRAS src/bindings.cpp)
target_link_libraries(_core PRIVATE mmp_core)

# ament_python_install_package would clash with the package that rosidl generates under the same name.
ament_get_python_install_dir(python_dir)
install(TARGETS _core DESTINATION "${python_dir}/${PROJECT_NAME}")
install(DIRECTORY ${PROJECT_NAME}/ DESTINATION "${python_dir}/${PROJECT_NAME}"
        PATTERN "*.pyc" EXCLUDE PATTERN "*.so" EXCLUDE)
install(PROGRAMS scripts/costmap scripts/mmp scripts/place scripts/play scripts/trainer
        DESTINATION lib/${PROJECT_NAME})
install(PROGRAMS scripts/mmp DESTINATION bin)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME})

if(MMP_NAV2_PLUGINS)
  include(cmake/nav2_plugins.cmake)
endif()

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(suite test WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" TIMEOUT 3600)
endif()

ament_package()
