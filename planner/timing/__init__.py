"""When a robot is where: the quickest speeds along a way that keep its motion limits."""
