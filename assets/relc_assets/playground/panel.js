// Gradio runs this once for each panel, and gives it `element` and `trigger`.
element.addEventListener("click", (click) => {
  const target = click.target.closest("[data-event]");
  if (!target) return;
  const box = target.getBoundingClientRect();
  const share = (offset, side) => Math.min(1, Math.max(0, offset / side));
  trigger(target.dataset.event, {
    name: element.querySelector("select")?.value,
    x: share(click.clientX - box.left, box.width),
    y: share(click.clientY - box.top, box.height),
    ...target.dataset,
  });
});
