import { createServer, request } from "node:http";
import { duplexPair } from "node:stream";
import { buffer } from "node:stream/consumers";
export function serve(route, { method, url, headers, body }, signal) {
    return new Promise((resolve, reject) => {
        const [near, far] = duplexPair();
        createServer({ requireHostHeader: false }, async (incoming, response) => {
            try {
                await route.handler(incoming, response);
            }
            catch (error) {
                reject(error);
            }
        }).emit("connection", far);
        request({ method, path: url, headers, signal, createConnection: () => near }, (response) => buffer(response).then((data) => resolve({ status: response.statusCode, headers: response.headersDistinct, body: data.toString("base64") }), reject))
            .on("error", reject)
            .end(Buffer.from(body, "base64"));
    });
}
