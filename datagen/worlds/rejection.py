"""Why a drawn scene is thrown away, and what a user can do when every one is."""

REMEDIES = {
    "no room": "Lower --objects or layout.gap, or enlarge layout.area.",
    "out of frame": "Widen camera.fov, shrink the objects or the stacks, or set layout.in_frame = false.",
    "hidden": "Lower --objects or layout.min_visible.",
    "too few pixels": "Raise --size, or lower --objects or layout.min_pixels.",
    "not at rest": 'Check the meshes\' up axis, or set layout.physics = "none".',
    "toppled": 'Check the meshes\' up axis, lower layout.stack_offset, or set layout.physics = "none".',
    "where fails": "Ask for fewer relations in --where, loosen their rules, or widen layout.area or layout.turn.",
    "no such sizes": "No objects of this world differ in size as --where asks. Lower the ratio, or add sizes.",
    "colour taken": "Change --where, or set distinct_colors = false.",
    "shape taken": "Change --where, or set distinct_shapes = false.",
    "no twin": "--pairs needs two objects that differ in words and can trade places. Change --objects or --where.",
    "no further view": "Lower --views or --objects, narrow camera.direction, or ask for less in --where.",
    "nothing held out": "Change --where or hold_out, or raise --objects.",
}


class Rejected(Exception):
    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason
