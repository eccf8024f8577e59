SwaggerUIBundle({
  url: new URL("../openapi.json", location.href).href,
  dom_id: "#api",
  // The default sends the description's address to an outside validator.
  validatorUrl: null,
  // A call has only the credentials given under "Authorize". Otherwise the browser answers a 401 with
  // a prompt of its own, which cannot succeed, since it does not ask for the API key.
  requestInterceptor: (request) => request.loadSpec ? request : Object.assign(request, { credentials: "omit" }),
  deepLinking: true,
  showExtensions: true,
  defaultModelsExpandDepth: 0,
});
