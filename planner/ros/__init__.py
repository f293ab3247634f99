"""ROS 1 and ROS 2. Only `ros1_node` and `ros2_node` import ROS; the rest reads and fills messages by field name."""
