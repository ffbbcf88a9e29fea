-- Runs the peerage command. The daemon behind it has the one store and the one queue.
local M = {}

---@return string
function M.program()
  return vim.g.peerage_command or "peerage"
end

---@param arguments string[]
---@param input string?
---@param done fun(document: table)? without it, the call waits and returns the document
---@return table?
function M.call(arguments, input, done)
  ---@param result vim.SystemCompleted
  local function document(result)
    local parsed, value =
      pcall(vim.json.decode, result.stdout or "", { luanil = { object = true } })
    -- The command's own advice is a flag, which nobody can give here.
    if parsed and value.error_code == "goal_ambiguous" then
      value.reason = value.reason .. ". Here, :cd to the project's folder"
    end
    return parsed and value
      or { ok = false, reason = result.stderr ~= "" and result.stderr or "no answer" }
  end
  local finish = done and vim.schedule_wrap(function(result)
    done(document(result))
  end)
  local command = vim.list_extend({ M.program(), "--format", "json" }, arguments)
  local started, job = pcall(vim.system, command, { stdin = input }, finish)
  if not started then
    return (finish or document)({ stderr = "peerage cannot be run; see :checkhealth peerage" })
  end
  return not done and document(job:wait(60000)) or nil
end

--- The rows of the directory, or nil and the reason.
---@param packet table
---@return table[]?, string?
function M.rows(packet)
  local refusal = not packet.ok and packet or packet.scope.gaps[1]
  if refusal then
    return nil, refusal.reason
  end
  return packet.rows
end

M.LIST = { "directory", "--limit=1000" }

return M
