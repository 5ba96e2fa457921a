// Not a module: it has to run before the first paint, or a dark page would flash white.
{
  const themes = ["auto", "light", "dark"];
  const root = document.documentElement;
  try {
    root.dataset.theme = localStorage.getItem("textgauge.theme") ?? "auto";
  } catch {
    root.dataset.theme = "auto"; // storage is blocked
  }
  addEventListener("DOMContentLoaded", () => {
    const button = document.getElementById("theme");
    button.textContent = `Theme: ${root.dataset.theme}`;
    button.addEventListener("click", () => {
      root.dataset.theme = themes[(themes.indexOf(root.dataset.theme) + 1) % themes.length];
      button.textContent = `Theme: ${root.dataset.theme}`;
      try {
        localStorage.setItem("textgauge.theme", root.dataset.theme);
      } catch {} // then the choice lasts for this page only
    });
  });
}
