// The Copy button beside a command. Where the clipboard is out of reach, it selects the text.
"use strict";

document.addEventListener("click", async ({ target }) => {
  if (!target.matches(".copyable button")) return;
  const text = target.previousElementSibling;
  try {
    await navigator.clipboard.writeText(text.textContent);
    target.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(text);
    target.textContent = "Selected";
  }
  setTimeout(() => (target.textContent = "Copy"), 2000);
});
