"""World definitions, designs and presets."""

from pathlib import Path

ASSETS = Path(__file__).parent
