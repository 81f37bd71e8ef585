// Starts `verdict lsp`, and shows its traces in a panel, since a notification would lose their lines.

const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = (context) => {
  const settings = vscode.workspace.getConfiguration("verdict");
  const server = { command: settings.get("path"), args: ["lsp", ...settings.get("arguments")] };
  const traces = vscode.window.createOutputChannel("verdict trace");
  context.subscriptions.push(traces);
  client = new LanguageClient("verdict", server, {
    documentSelector: [
      { scheme: "file", language: "verdict" },
      { scheme: "file", pattern: "**/{specs,stories}/**/*.{md,csv}" },
    ],
    initializationOptions: { showsTraces: true },
    middleware: {
      executeCommand: async (command, args, next) => {
        traces.replace((await next(command, args)) ?? "");
        traces.show(true);
      },
    },
  });
  return client.start();
};

exports.deactivate = () => client?.stop();
