SwaggerUIBundle({
  url: new URL("../openapi.json", location.href).href,
  dom_id: "#api",
  // The default sends the description's address to an outside validator.
  validatorUrl: null,
  deepLinking: true,
  showExtensions: true,
  defaultModelsExpandDepth: 0,
});
