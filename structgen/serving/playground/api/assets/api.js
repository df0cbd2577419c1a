// The API's page: fetch the description with the key, and send the key with what is tried out.

async function start() {
  const server = new Server("Reload the page to enter it.");
  // A tab that the playground opens gets a copy of its storage, and needs no more than the key.
  forget(FORM_ITEM);
  try {
    SwaggerUIBundle({
      spec: JSON.parse(writeJson(await server.get("openapi.json"))),
      domNode: byId("api"),
      requestInterceptor: (request) => {
        request.headers = { ...server.authorization, ...request.headers };
        return request;
      },
      showMutatedRequest: false, // so the command that it shows is without the key
    });
  } catch (error) {
    if (!(error instanceof ServerError)) throw error;
    byId("notices").replaceChildren(notice(error.message, "bad"));
  }
}
