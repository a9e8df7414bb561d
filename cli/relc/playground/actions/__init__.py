"""What the controls of each tab do. Nothing here knows Gradio."""
