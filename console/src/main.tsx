import '@xyflow/react/dist/base.css'
import './theme.css'
import './ui/ui.css'
import './graph/graph.css'
import { StrictMode } from 'react'
import { createRoot } from 'react-dom/client'
import { App } from './App'

const root = document.getElementById('root')
if (root) {
  createRoot(root).render(
    <StrictMode>
      <App />
    </StrictMode>,
  )
}
