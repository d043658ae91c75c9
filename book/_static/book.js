// The widgets typeset their labels through MathJax 2's queue, which MathJax 3 does not have.
for (const moment of ["DOMContentLoaded", "load"]) {
  window.addEventListener(moment, () => {
    if (window.MathJax) window.MathJax.Hub ??= { Queue() {} };
  });
}
