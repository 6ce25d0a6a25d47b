// The stylesheet's custom properties (colors and font), for canvas rendering.

export function getThemeValue(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

export function addThemeListener(listener) {
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", listener);
}
