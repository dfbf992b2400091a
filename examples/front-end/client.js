import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { GrpcWebClientBase, MethodDescriptor, MethodType } from "grpc-web";

/** A function for each unary method of a service, through the official client in its default text mode. */
export function connect(service, server, metadata) {
  const client = new GrpcWebClientBase({ format: "text" });
  const callers = service.methods
    .filter(({ methodKind }) => methodKind === "unary")
    .map(({ name, localName, input, output }) => {
      const path = `/${service.typeName}/${name}`;
      const encode = (request) => toBinary(input, create(input, request));
      const decode = (bytes) => fromBinary(output, bytes);
      const method = new MethodDescriptor(path, MethodType.UNARY, Object, Object, encode, decode);
      return [localName, (request) => client.unaryCall(server + path, request, metadata, method)];
    });
  return Object.fromEntries(callers);
}
