// The second half of a double click would vote on a pair that nobody has looked at.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail > 1 && event.target.closest(".vote")) event.stopPropagation();
  },
  true,
);

// Of a file that is too large, Gradio says only "Error".
for (const type of ["change", "drop"]) {
  document.addEventListener(
    type,
    (event) => {
      const file = (event.dataTransfer ?? event.target).files?.[0];
      if (!file) return;
      document.getElementById("too-large")?.remove();
      const limit = window.gradio_config.max_file_size;
      if (file.size <= limit) return;
      event.preventDefault();
      event.stopPropagation();
      const textContent = `${file.name} has over ${limit / 2 ** 20} MB. Save it as JPEG.`;
      const note = { id: "too-large", role: "alert", textContent };
      event.target.closest(".block")?.after(Object.assign(document.createElement("p"), note));
    },
    true,
  );
}
