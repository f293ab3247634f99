<!-- ROS 1: `roslaunch octile_planner ros1_planner.launch config:=$PWD/robot.yaml`. See docs/ros.md. -->
<launch>
  <arg name="config" default="" doc="our configuration file, as an absolute path"/>
  <arg name="map_file" default="" doc="a map to load and publish, in place of listening for one; an absolute path"/>
  <arg name="robot_base_frame" default="base_link" doc="the TF frame that plans start from"/>
  <arg name="map_topic" default="map" doc="a map, or a published costmap"/>

  <node pkg="octile_planner" type="ros1_planner" name="octile_planner" output="screen" required="true">
    <param name="config" type="str" value="$(arg config)"/>
    <param name="map_file" type="str" value="$(arg map_file)"/>
    <param name="robot_base_frame" type="str" value="$(arg robot_base_frame)"/>
    <remap from="map" to="$(arg map_topic)"/>
  </node>
</launch>
