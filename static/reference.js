"use strict";

SwaggerUIBundle({ url: "openapi.json", dom_id: "#reference", defaultModelsExpandDepth: 0, validatorUrl: null });
