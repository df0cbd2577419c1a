// Light or dark: the system's choice, until the switch is used.

const THEME_KEY = "structgen:theme";

function startTheme(button) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const ofSystem = () => (system.matches ? "dark" : "light");
  let chosen = unlessRefused(() => localStorage.getItem(THEME_KEY));
  const other = () => ((chosen ?? ofSystem()) === "dark" ? "light" : "dark");
  const apply = () => {
    document.documentElement.dataset.theme = chosen ?? ofSystem();
    button.textContent = other() === "dark" ? "Dark" : "Light";
    button.setAttribute("aria-label", `Switch to the ${other()} theme`);
  };
  button.onclick = () => {
    chosen = other() === ofSystem() ? null : other();
    unlessRefused(() =>
      chosen ? localStorage.setItem(THEME_KEY, chosen) : localStorage.removeItem(THEME_KEY),
    );
    apply();
  };
  system.onchange = apply;
  apply();
}
