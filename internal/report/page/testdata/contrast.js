// Measures every element that has text of its own, by WCAG's formulas.
(() => {
  const luminance = (color) => {
    const [red, green, blue] = color.match(/[\d.]+/g).map((value) => value / 255).map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };
  const background = (node) => {
    const color = getComputedStyle(node).backgroundColor;
    return color === "rgba(0, 0, 0, 0)" ? background(node.parentElement) : color;
  };
  const contrasts = [...document.body.querySelectorAll("*")]
    .filter((node) => [...node.childNodes].some((child) => child instanceof Text && child.data.trim()))
    .map((node) => [luminance(getComputedStyle(node).color) + 0.05, luminance(background(node)) + 0.05])
    .map(([text, behind]) => Math.max(text / behind, behind / text));
  return { pageLuminance: luminance(background(document.body)), leastContrast: Math.min(...contrasts) };
})();
