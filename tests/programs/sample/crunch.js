// Spends half a second in a compiled function.
function mix(value) {
  for (let i = 0; i < 200000; i++) value = (Math.imul(value, 1664525) + (value >>> 7)) | 0;
  return value;
}

function drive() {
  let value = 1;
  for (const end = Date.now() + 500; Date.now() < end; ) value = mix(value);
  return value;
}

drive();
