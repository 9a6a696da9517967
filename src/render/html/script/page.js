// A link opens the section that it leads to.

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  const section = link && document.getElementById(link.getAttribute("href").slice(1))?.closest("section");
  section?.querySelector("details")?.setAttribute("open", "");
});
