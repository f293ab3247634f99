"""The keys of Nav2's planner server and global costmap, in Humble, Jazzy, Kilted and Lyrical, and what becomes of them.

An honoured key counts as it does in Nav2. A harmless one tunes an algorithm that is not run here, or serves a display,
or its purpose is always met. Any other is named to the user. Parts are called as by `ListedPlugin.family`.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from planner.config.ros_params.parameters import Parameters

_PLANNER = "plugin tolerance allow_unknown use_final_approach_orientation"
_SMAC = f"{_PLANNER} max_planning_time cost_penalty reverse_penalty goal_heading_mode"
_LAYER = "plugin enabled"
_SENSORS = f"{_LAYER} observation_sources combination_method"
_OBSTACLES = f"{_SENSORS} footprint_clearing_enabled min_obstacle_height max_obstacle_height"
_VOXELS = f"{_OBSTACLES} origin_z z_resolution z_voxels"
_SOURCE = """topic data_type sensor_frame marking clearing min_obstacle_height max_obstacle_height inf_is_valid
    observation_persistence expected_update_rate"""
_FILTER = f"{_LAYER} filter_info_topic"

HONOURED = {
    "server": "planner_plugins costmap_update_timeout allow_partial_planning",
    "planner": _PLANNER,
    "navfn": _PLANNER,
    "thetastar": "plugin allow_unknown use_final_approach_orientation",
    "planner2d": f"{_PLANNER} max_planning_time cost_travel_multiplier",
    "hybrid": f"{_SMAC} minimum_turning_radius motion_model_for_search",
    "lattice": f"{_SMAC} lattice_filepath allow_reverse_expansion",
    "costmap": """plugins filters footprint robot_radius footprint_padding global_frame robot_base_frame map_topic
        transform_tolerance track_unknown_space lethal_cost_threshold publish_frequency always_send_full_costmap
        rolling_window width height resolution origin_x origin_y subscribe_to_stamped_footprint""",
    "static": f"{_LAYER} map_topic map_subscribe_transient_local",
    "inflation": f"{_LAYER} inflation_radius cost_scaling_factor inflate_around_unknown custom_inscribed_radius",
    "obstacle": _OBSTACLES,
    "voxel": _VOXELS,
    "nonpersistentvoxel": _VOXELS,
    "source": f"{_SOURCE} obstacle_min_range obstacle_max_range raytrace_min_range raytrace_max_range",
    "spatiotemporalvoxel": f"{_SENSORS} voxel_size voxel_decay decay_model update_footprint_enabled mapping_mode",
    "spatiotemporalvoxel source": f"""{_SOURCE} enabled obstacle_range filter min_z max_z model_type
        decay_acceleration horizontal_fov_angle vertical_fov_angle vertical_fov_padding""",
    "rangesensor": f"{_LAYER} topics phi no_readings_timeout clear_on_max_reading input_sensor_type",
    "denoise": f"{_LAYER} minimal_group_size group_connectivity_type",
    "plugincontainer": f"{_LAYER} plugins",
    "keepout": _FILTER,
    "speed": f"{_FILTER} speed_limit_topic enable_path_lookahead max_decel min_lookahead max_lookahead odom_topic",
    "binary": f"{_FILTER} binary_state_topic default_state flip_threshold",
}

_NODE = """use_sim_time start_type_description_service bond_heartbeat_period service_introspection_mode
    introspection_mode allow_parameter_qos_overrides"""
_SMAC_TUNING = """max_iterations max_on_approach_iterations terminal_checking_interval smoother smooth_path
    downsample_costmap downsampling_factor angle_quantization_bins analytic_expansion_ratio
    analytic_expansion_max_length analytic_expansion_max_cost analytic_expansion_max_cost_override lookup_table_size
    cache_obstacle_heuristic downsample_obstacle_heuristic allow_primitive_interpolation coarse_search_resolution
    debug_visualizations service_introspection_mode"""
_SENSOR_TUNING = "tf_filter_tolerance allow_parameter_qos_overrides"
_VOXEL_TUNING = f"{_SENSOR_TUNING} publish_voxel_map unknown_threshold"

HARMLESS = {
    "server": f"{_NODE} expected_planner_frequency action_server_result_timeout",
    "navfn": "use_astar max_cycles_factor",
    "thetastar": "how_many_corners terminal_checking_interval",
    "planner2d": _SMAC_TUNING,
    "hybrid": _SMAC_TUNING,
    "lattice": _SMAC_TUNING,
    "costmap": f"""{_NODE} update_frequency initial_transform_timeout map_vis_z trinary_costmap use_maximum
        observation_sources""",
    "static": "subscribe_to_updates transform_tolerance restore_cleared_footprint",
    "inflation": "inflate_unknown num_threads plan_topic goal_distance_threshold",
    "obstacle": _SENSOR_TUNING,
    "voxel": _VOXEL_TUNING,
    "nonpersistentvoxel": _VOXEL_TUNING,
    "spatiotemporalvoxel": "transform_tolerance publish_voxel_map map_save_duration track_unknown_space",
    "spatiotemporalvoxel source": "clear_after_reading",
    "rangesensor": "inflate_cone clear_threshold mark_threshold",
    "keepout": "transform_tolerance override_lethal_cost lethal_override_cost",
    "speed": "transform_tolerance",
    "binary": "transform_tolerance",
}

HARMLESS_VALUES: dict[str, dict[str, tuple[Any, ...]]] = {
    "hybrid": {"change_penalty": (0,), "use_quadratic_cost_penalty": (False,)},
    "lattice": {"use_quadratic_cost_penalty": (False,)},
    "costmap": {"unknown_cost_value": (255, -1), "inscribed_obstacle_cost_value": (99,)},
    "static": {"footprint_clearing_enabled": (False,)},
    "voxel": {"mark_threshold": (0,)},
    "nonpersistentvoxel": {"mark_threshold": (0,)},
    "source": {"transport_type": ("raw",)},
    "spatiotemporalvoxel": {"mark_threshold": (0,)},
    "spatiotemporalvoxel source": {"voxel_min_points": (0,)},
    "plugincontainer": {"combination_method": (1,)},
    "speed": {"path_topic": ("plan", "/plan")},
}


def other_keys(part: str, keys: Parameters, taken: Collection[str] = ()) -> list[str]:
    """Those that are neither honoured, nor harmless, nor `taken`.

    A group does not count: it is a plugin or a source of its own, which Nav2 too reads only if it is listed.
    """
    known = {*HONOURED[part].split(), *HARMLESS.get(part, "").split(), *taken}
    return [
        key
        for key, given in keys.children.items()
        if not (key in known or given.children or given.raw in HARMLESS_VALUES.get(part, {}).get(key, ()))
    ]
