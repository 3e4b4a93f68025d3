"use strict";

const byId = (id) => document.getElementById(id);

/** Children are nodes or strings. A string is always text, never markup. */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** Someone's text, kept from reordering or hiding what stands around it. */
function theirs(text) {
  const spelled = (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0");
  return element("bdi", "", String(text).replace(/[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, spelled));
}

const percent = (fraction) => `${(100 * fraction).toFixed(1)}%`;
const bandText = ({ low, high, of }) => `${low === high ? low : `${low}–${high}`} of ${of}`;
const intervalText = ({ low, high }) => `95% interval ${percent(low)}–${percent(high)}`;
