<!-- ROS 1: `roslaunch octile_planner ros1_planner.launch config:=$PWD/robot.yaml`. See docs/ros.md. -->
<launch>
  <arg name="config" default="" doc="our configuration file, as an absolute path"/>
  <arg name="map_file" default="" doc="a map to load and publish, in place of listening for one; an absolute path"/>
  <arg name="robot_base_frame" default="" doc="the TF frame that plans start from; by default the stack's, or base_link"/>
  <arg name="site" default="" doc="a site file, as an absolute path"/>
  <arg name="skip_layers" default="" doc="costmap layers to plan without, parted by spaces"/>
  <arg name="map_topic" default="map" doc="a map, or a published costmap"/>

  <node pkg="octile_planner" type="ros1_planner" name="octile_planner" output="screen" required="true">
    <param name="config" type="str" value="$(arg config)"/>
    <param name="map_file" type="str" value="$(arg map_file)"/>
    <param name="robot_base_frame" type="str" value="$(arg robot_base_frame)"/>
    <param name="site" type="str" value="$(arg site)"/>
    <param name="skip_layers" type="str" value="$(arg skip_layers)"/>
    <remap from="map" to="$(arg map_topic)"/>
  </node>
</launch>
