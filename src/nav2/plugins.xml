<library path="mmp_nav2_plugins">
  <class type="mmp_planner_ros::MmpPlanner" base_class_type="nav2_core::GlobalPlanner">
    <description>Plans any-angle routes on the learned cost, merged with Nav2's costmap.</description>
  </class>
  <class type="mmp_planner_ros::LearnedLayer" base_class_type="nav2_costmap_2d::Layer">
    <description>Blends the learned cost into a costmap, for other planners and controllers.</description>
  </class>
</library>
