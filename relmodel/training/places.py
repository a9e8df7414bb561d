"""What a scene's labels say of where its objects are."""

import numpy as np

from datagen.store.rows import Labels


def has_positions(scene: Labels) -> bool:
    return bool(scene.directions) and all(thing.position and thing.center for thing in scene.objects)


def has_boxes(scene: Labels) -> bool:
    return bool(scene.objects) and all(thing.box for thing in scene.objects)


def view_axes(scene: Labels) -> np.ndarray:
    """(3, 3): the camera's rightward, backward and upward directions in the world, which a picture shows."""
    assert scene.directions
    return np.array([scene.directions.right, scene.directions.behind, (0, 0, 1)])


def view_positions(scene: Labels) -> np.ndarray:
    """(objects, 3), along `view_axes`."""
    return np.array([thing.position for thing in scene.objects]) @ view_axes(scene).T


def picture_positions(scene: Labels) -> np.ndarray:
    """(objects, 3): x and y in the picture, from 0 to 1, and the height above the floor."""
    centers = np.array([thing.center for thing in scene.objects])[:, :2] / (scene.width, scene.height)
    return np.column_stack([centers, view_positions(scene)[:, 2]])
