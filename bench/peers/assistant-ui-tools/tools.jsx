// A tool UI for each of opencode's tools. Each shows the summary line that Wheelhouse shows, and expands to the same details.
import { defineToolkit, useAuiState } from '@assistant-ui/react';
import Anser from 'anser';
import { parsePatch } from 'diff';
import { memo, useMemo, useState } from 'react';

const getFileName = (path = '') => path.slice(path.lastIndexOf('/') + 1);
const isAwaitingApproval = ({ approval }) => approval && approval.approved === undefined;
const isFinished = ({ result, isPreliminary }) => result !== undefined && !isPreliminary;

/** Like the Collapsible of assistant-ui's component kit, it mounts `children` only while it is expanded. */
function Collapsible({ summary, isInitiallyOpen = false, children }) {
  const [isToggled, setToggled] = useState(false);
  const isOpen = isInitiallyOpen !== isToggled;
  const toggle = (click) => {
    click.preventDefault();
    setToggled(!isToggled);
  };
  return <details className="fold" open={isOpen}><summary onClick={toggle}>{summary}</summary>{isOpen && children}</details>;
}

function ApprovalCard({ heading, respondToApproval, children }) {
  return (
    <section className="card pending">
      <strong>{heading}</strong>
      {children}
      <footer>
        <input placeholder="Reason, if you deny" />
        <button onClick={() => respondToApproval({ approved: false })}>Deny</button>
        <button value="allow" onClick={() => respondToApproval({ approved: true })}>Allow</button>
      </footer>
    </section>
  );
}

const TerminalOutput = ({ text = '' }) => (
  <pre>{Anser.ansiToJson(text).map(({ content, fg }, index) => <span key={index} style={{ color: fg && `rgb(${fg})` }}>{content}</span>)}</pre>
);

/** Like the DiffViewer of assistant-ui's component kit, it has line numbers and no syntax highlighting. */
const Diff = memo(({ hunks }) => (
  <div className="diff">
    {hunks.flatMap(({ oldStart, newStart, lines }) => lines.map((line) => (
      <div key={`${oldStart},${newStart}`} data-sign={line[0]}>
        <span>{line[0] !== '+' && oldStart++}</span><span>{line[0] !== '-' && newStart++}</span>{line}
      </div>
    )))}
  </div>
));

function LineCounts({ hunks }) {
  const [additions, deletions] = ['+', '-'].map((sign) => hunks.flatMap(({ lines }) => lines).filter((line) => line[0] === sign).length);
  return <>{additions > 0 && <ins>+{additions}</ins>} {deletions > 0 && <del>−{deletions}</del>}</>;
}

function EditCall(call) {
  const { filePath = '', diff } = call.args;
  const hunks = useMemo(() => (diff ? parsePatch(diff)[0].hunks : []), [diff]);
  if (isAwaitingApproval(call)) {
    const heading = <>Edit <code>{filePath}</code> <LineCounts hunks={hunks} /></>;
    return <ApprovalCard heading={heading} respondToApproval={call.respondToApproval}><Diff hunks={hunks} /></ApprovalCard>;
  }
  const verb = (call.toolName === 'write' ? ['Writing', 'Wrote'] : ['Editing', 'Edited'])[Number(isFinished(call))];
  const summary = <>{verb} <b>{getFileName(filePath)}</b> <LineCounts hunks={hunks} /> {filePath.slice(0, filePath.lastIndexOf('/') + 1)}</>;
  return <Collapsible summary={summary}><Diff hunks={hunks} /></Collapsible>;
}

function CommandCall(call) {
  const { args: { command }, result } = call;
  if (isAwaitingApproval(call)) return <ApprovalCard heading="Run a command" respondToApproval={call.respondToApproval}><pre>{command}</pre></ApprovalCard>;
  const summary = <>{isFinished(call) ? 'Ran' : 'Running'} <code>{command}</code> {result?.exitStatus > 0 && <del>· exit {result.exitStatus}</del>}</>;
  return <Collapsible summary={summary}><TerminalOutput text={result?.text} /></Collapsible>;
}

function PlanCall({ args: { todos = [] } }) {
  const doneCount = todos.filter(({ status }) => status === 'completed').length;
  const currentStep = todos.find(({ status }) => status === 'in_progress');
  const summary = `Plan ${doneCount} of ${todos.length} done${currentStep ? ` · ${currentStep.content}` : ''}`;
  return (
    <Collapsible summary={summary} isInitiallyOpen={todos.length > 0 && doneCount === 0}>
      <ol>{todos.map(({ content, status }) => <li key={content} data-status={status}>{content}</li>)}</ol>
    </Collapsible>
  );
}

const LookupCall = ({ toolName, args, result }) => (
  <Collapsible summary={<>{toolName} <code>{args.filePath ?? args.pattern}</code></>}><TerminalOutput text={result?.text} /></Collapsible>
);

export function ReadGroup({ group: { indices, counts }, children }) {
  const fileNames = useAuiState((s) => indices.map((index) => getFileName(s.message.parts[index].args.filePath)).join(', '));
  return <Collapsible summary={`${counts.running ? 'Reading' : 'Read'} ${indices.length} files ${fileNames}`}>{children}</Collapsible>;
}

export function SearchGroup({ group: { indices, counts }, children }) {
  return <Collapsible summary={`${counts.running ? 'Searching' : 'Searched'} ${indices.length} times`}>{children}</Collapsible>;
}

const componentByTool = { read: LookupCall, glob: LookupCall, grep: LookupCall, write: EditCall, edit: EditCall, bash: CommandCall, todowrite: PlanCall };
export const toolkit = defineToolkit(Object.fromEntries(Object.entries(componentByTool).map(([name, render]) => [name, { type: 'backend', render }])));
