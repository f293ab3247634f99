<?xml version="1.0"?>
<package format="3">
  <name>octile_planner</name>
  <version>0.2.0</version>
  <description>A fast, safe global path planner for mobile robots: octile A* and Hybrid-A* on ROS maps</description>
  <maintainer email="maintainers@example.org">The octile-planner authors</maintainer>
  <license>Apache-2.0</license>

  <!-- The Python libraries are listed in setup.py, and come from pip. -->
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>map_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend condition="$ROS_VERSION == 1">roslaunch</exec_depend>
  <exec_depend condition="$ROS_VERSION == 1">rospy</exec_depend>
  <exec_depend condition="$ROS_VERSION == 1">tf2_ros</exec_depend>
  <exec_depend condition="$ROS_VERSION == 2">ament_index_python</exec_depend>
  <exec_depend condition="$ROS_VERSION == 2">bond</exec_depend>
  <exec_depend condition="$ROS_VERSION == 2">launch</exec_depend>
  <exec_depend condition="$ROS_VERSION == 2">launch_ros</exec_depend>
  <exec_depend condition="$ROS_VERSION == 2">lifecycle_msgs</exec_depend>
  <exec_depend condition="$ROS_VERSION == 2">nav2_bringup</exec_depend>
  <exec_depend condition="$ROS_VERSION == 2">nav2_common</exec_depend>
  <exec_depend condition="$ROS_VERSION == 2">nav2_lifecycle_manager</exec_depend>
  <exec_depend condition="$ROS_VERSION == 2">nav2_msgs</exec_depend>
  <exec_depend condition="$ROS_VERSION == 2">rcl_interfaces</exec_depend>
  <exec_depend condition="$ROS_VERSION == 2">rclpy</exec_depend>
  <exec_depend condition="$ROS_VERSION == 2">tf2_msgs</exec_depend>
  <exec_depend condition="$ROS_VERSION == 2">tf2_ros_py</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
