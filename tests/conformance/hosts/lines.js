/** Answers standard input, as many lines at a time as have come. Only a line feed ends a line. */
export async function serve(answerAll) {
  let rest = "";
  for await (const chunk of process.stdin.setEncoding("utf8")) {
    const lines = (rest + chunk).split("\n");
    rest = lines.pop();
    if (lines.length > 0) process.stdout.write((await answerAll(lines)).join("\n") + "\n");
  }
}
