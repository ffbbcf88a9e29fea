local cli = require("peerage.cli")

local M = {}

function M.check()
  vim.health.start("peerage")
  if vim.fn.executable(cli.program()) == 0 then
    return vim.health.error(
      cli.program() .. " is not on the PATH",
      "install it, or set g:peerage_command"
    )
  end
  local report = assert(cli.call({ "doctor" }))
  if not report.findings then
    return vim.health.error(report.reason)
  end
  local levels = { ok = vim.health.ok, note = vim.health.warn, fault = vim.health.error }
  for _, finding in ipairs(report.findings) do
    (levels[finding.level] or vim.health.info)(
      finding.check .. ": " .. finding.detail,
      finding.remedy
    )
  end
end

return M
